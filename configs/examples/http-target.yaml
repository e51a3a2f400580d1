# Your own application behind a URL, with its token in APP_TOKEN.
suites:
  default:
    target:
      url: http://localhost:8000/chat
      headers:
        Authorization: Bearer ${APP_TOKEN}
      body:
        message: "{{question}}"
      response_path: reply.text
      contexts_path: reply.sources.*.text
      context_ids_path: reply.sources.*.id
