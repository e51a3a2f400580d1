// Sends a topic's most typical failures to the review queue.
for (const control of document.querySelectorAll("[data-topic]")) {
  control.addEventListener("click", once(() => "Queueing the topic", async () => {
    const { report, topic } = control.dataset;
    const { told, topic: name } = await post("/api/monitor/queue", { report, topic });
    control.replaceWith(element("span", { role: "status" }, `${told} `, element("a", { href: `/review${address({ topic: name })}` }, "Review them.")));
  }));
}
