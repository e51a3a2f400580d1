# Model-written material from which `synthetic.py` makes claims whose truth is known.
# A fact has ways to say it ({s} is the subject, {v} the value), a question, a yes-or-no question and its values.
# In a value, `#a-b` is a random number from a to b, and `|` parts spellings that mean the same.
# A rule is true or false of a subject, and may hold only on a condition.
- names: [the Halden kettle, the Orrin blender, the Vesta K2, the Pico grinder, the Marlow toaster, the Brix 400]
  facts:
    - {field: price, ask: ["How much is {s}?", "What does {s} cost?"], check: "Does {s} cost {v}?", say: ["{s} costs {v}", "{s} is priced at {v}", "{s} sells for {v}", "{s} will set you back {v}"], values: ["$#15-400|#15-400 dollars", "€#15-400|#15-400 euros", "£#15-400"]}
    - {field: weight, ask: ["How heavy is {s}?"], check: "Does {s} weigh {v}?", say: ["{s} weighs {v}", "{s} has a weight of {v}", "{s} comes in at {v}"], values: ["#2-9 kg|#2-9 kilograms", "#2-9 lb|#2-9 pounds", "#200-900 g|#200-900 grams"]}
    - {field: warranty, ask: ["How long is the warranty on {s}?"], check: "Is {s} guaranteed for {v}?", say: ["{s} has a warranty of {v}", "{s} is guaranteed for {v}", "{s} stays under warranty for {v}"], values: ["#2-5 years", "#3-36 months"]}
    - {field: body, ask: ["What is {s} made of?"], check: "Is {s} made of {v}?", say: ["{s} is made of {v}", "{s} has a body of {v}", "{s} is built from {v}"], values: [steel, glass, aluminium, bamboo, recycled plastic]}
  rules:
    - {field: dishwasher safe, ask: "Can {s} go in the dishwasher?", "yes": ["{s} is dishwasher safe", "{s} can go in the dishwasher"], "no": ["{s} must be washed by hand", "{s} is not dishwasher safe", "{s} can't go in the dishwasher"], if: [the blade is removed first, you use the top rack]}
    - {field: in stock, ask: "Is {s} in stock?", "yes": ["{s} is in stock", "{s} is available now"], "no": ["{s} is sold out", "{s} is not in stock"]}
- names: [the Starter plan, the Team plan, the Scale tier, the Hobby plan, Business Plus, the Studio plan]
  facts:
    - {field: monthly fee, ask: ["What do I pay for {s}?"], check: "Is {s} {v} a month?", say: ["{s} costs {v} a month", "{s} is billed at {v} per month", "{s} is {v} monthly"], values: ["$#5-300|USD #5-300", "€#5-300|EUR #5-300"]}
    - {field: seats, ask: ["How many people can use {s}?"], check: "Does {s} allow {v}?", say: ["{s} includes {v}", "{s} comes with {v}", "{s} gives you {v}"], values: ["up to #3-90 users|at most #3-90 users|a maximum of #3-90 users", "at least #3-90 users|a minimum of #3-90 users", unlimited users]}
    - {field: storage, ask: ["How much storage is in {s}?"], check: "Does {s} have {v} of storage?", say: ["{s} has {v} of storage", "{s} lets you store {v}", "{s} offers {v} of space"], values: ["#2-500 GB|#2-500 gigabytes", "#2-50 TB", "#100-900 MB"]}
    - {field: support, ask: ["How do I get support on {s}?"], check: "Does {s} offer support by {v}?", say: ["{s} offers support by {v}", "{s} gets help through {v}"], values: [email, phone, live chat, the forum]}
  rules:
    - {field: single sign-on, ask: "Does {s} have single sign-on?", "yes": ["{s} includes single sign-on", "{s} supports single sign-on"], "no": ["{s} does not include single sign-on", "{s} lacks single sign-on"], if: [you pay yearly, your domain is verified]}
    - {field: refundable, ask: "Can I get a refund on {s}?", "yes": ["{s} is refundable", "{s} can be refunded"], "no": ["{s} is non-refundable", "{s} cannot be refunded"], if: [you cancel in the first week, no data was exported]}
- names: [Session.open, fetch_rows(), the Uploader class, queue.publish, the sync command, Store.compact]
  facts:
    - {field: timeout, ask: ["What is the default timeout of {s}?"], check: "Does {s} time out after {v}?", say: ["{s} times out after {v} by default", "{s} has a default timeout of {v}", "{s} gives up after {v} unless told otherwise"], values: ["#2-90 seconds|#2-90 s", "#2-30 minutes", "#100-900 ms|#100-900 milliseconds"]}
    - {field: raises, ask: ["What does {s} raise on failure?"], check: "Does {s} raise {v}?", say: ["{s} raises {v} on failure", "{s} throws {v} when it fails", "{s} signals a failure with {v}"], values: [ReadError, WriteError, ConnectError, KeyError, LockTimeout, PoolTimeout]}
    - {field: option, ask: ["Which option sets the size for {s}?"], check: "Does {s} take the size as {v}?", say: ["{s} takes the size as {v}", "{s} reads the size from the {v} option", "{s} uses {v} to set the size"], values: [max_size, size_limit, chunk_size, "--max-bytes", "--limit", buffer_len]}
    - {field: added in, ask: ["When was {s} added?"], check: "Was {s} added in {v}?", say: ["{s} was added in {v}", "{s} has been available since {v}", "{s} first shipped with {v}"], values: ["version #1-9.4|v#1-9.4", "version #1-9.12"]}
  rules:
    - {field: thread safe, ask: "Is {s} thread-safe?", "yes": ["{s} is thread-safe", "{s} can be shared between threads"], "no": ["{s} is not thread-safe", "{s} must not be shared between threads"], if: [locking is enabled, the store is opened read-only]}
    - {field: retries, ask: "Does {s} retry?", "yes": ["{s} retries automatically", "{s} tries again on its own"], "no": ["{s} never retries", "{s} does not try again"], if: [the request is idempotent, a backoff is configured]}
- names: [a full-time employee, a contractor, an intern, a part-time employee, a team lead, a new hire]
  facts:
    - {field: annual leave, ask: ["How much leave does {s} get?"], check: "Does {s} get {v} of leave?", say: ["{s} gets {v} of paid leave a year", "{s} is entitled to {v} of annual leave", "{s} can take {v} of paid holiday each year"], values: ["#8-35 days", "#2-7 weeks"]}
    - {field: notice, ask: ["How much notice must {s} give?"], check: "Must {s} give {v} of notice?", say: ["{s} must give {v} of notice", "{s} has a notice period of {v}", "{s} needs to resign {v} in advance"], values: ["#2-12 weeks", "#2-6 months", "#10-60 days"]}
    - {field: approver, ask: ["Who approves expenses for {s}?"], check: "Does {s} get expenses approved by {v}?", say: ["{s} has expenses approved by {v}", "{s} needs sign-off from {v} for expenses"], values: [the line manager, the finance team, HR, the department head]}
    - {field: payday, ask: ["When is {s} paid?"], check: "Is {s} paid {v}?", say: ["{s} is paid {v}", "{s} receives their pay {v}"], values: ["weekly|every week", "monthly|once a month", "every two weeks|fortnightly", "quarterly|every three months"]}
  rules:
    - {field: remote work, ask: "May {s} work from home?", "yes": ["{s} may work from home", "{s} is allowed to work remotely"], "no": ["{s} may not work from home", "{s} has to work on site"], if: [probation is complete, a manager agrees in writing]}
    - {field: bonus, ask: "Does {s} get a bonus?", "yes": ["{s} is eligible for the bonus", "{s} qualifies for the bonus"], "no": ["{s} is not eligible for the bonus", "{s} is excluded from the bonus"], if: [targets are met, they joined before July]}
- names: [Lorvatin, Cefrazol, Tamiprex, the Nuvia patch, Oxiben syrup, Daltrex]
  facts:
    - {field: dose, ask: ["What is the dose of {s}?"], check: "Is {s} given at {v}?", say: ["{s} is given at {v}", "{s} has a usual dose of {v}", "{s} is normally dosed at {v}"], values: ["#5-800 mg|#5-800 milligrams", "#5-800 mcg", "#2-30 ml"]}
    - {field: schedule, ask: ["How often is {s} taken?"], check: "Is {s} taken {v}?", say: ["{s} is taken {v}", "{s} should be used {v}"], values: ["once a day|daily", "twice a day|two times daily", "every #4-8 hours", "once a week|weekly"]}
    - {field: storage, ask: ["How should {s} be stored?"], check: "Is {s} stored {v}?", say: ["{s} must be stored {v}", "{s} should be kept {v}"], values: ["below #5-30 °C|under #5-30 degrees Celsius", "above #5-30 °C", "at -#5-30 °C|at minus #5-30 °C", "at #5-30 °C", "below #40-80 °F"]}
    - {field: side effect, ask: ["What side effect does {s} have?"], check: "Can {s} cause {v}?", say: ["{s} can cause {v}", "{s} may lead to {v}", "{s} lists {v} as a side effect"], values: ["drowsiness|sleepiness", nausea, a rash, headaches, dizziness]}
  rules:
    - {field: with alcohol, ask: "Can I drink with {s}?", "yes": ["{s} can be taken with alcohol", "{s} is safe with alcohol"], "no": ["{s} must not be taken with alcohol", "{s} is unsafe with alcohol"], if: [your liver is healthy, you have no more than one drink]}
    - {field: prescription, ask: "Does {s} need a prescription?", "yes": ["{s} needs a prescription", "{s} is prescription-only"], "no": ["{s} is sold over the counter", "{s} does not need a prescription"]}
- names: [the Everyday account, the Gold card, the Flex loan, the Junior saver, the Voyager card, the Fixed bond]
  facts:
    - {field: rate, ask: ["What is the rate on {s}?"], check: "Is the rate on {s} {v}?", say: ["{s} has an interest rate of {v}", "{s} carries {v} interest"], values: ["#1-24.5%|#1-24.5 percent", "#1-24%|#1-24 per cent"]}
    - {field: limit, ask: ["What is the daily limit on {s}?"], check: "Is {s} limited to {v} a day?", say: ["{s} has a daily limit of {v}", "{s} is capped at {v} per day", "{s} lets you move up to {v} each day"], values: ["$#2-40,000|$#2-40k|#2-40 thousand dollars", "£#2-40,000", "$#2-9 million|$#2-9M", "$#2-9 billion"]}
    - {field: clearing, ask: ["How long do transfers from {s} take?"], check: "Does {s} clear transfers in {v}?", say: ["{s} clears transfers in {v}", "{s} takes {v} to settle a transfer"], values: ["#2-9 business days|#2-9 working days", "#2-48 hours", "#2-4 to 7 days|between #2-4 and 7 days"]}
    - {field: minimum age, ask: ["How old must I be for {s}?"], check: "Is {s} for people {v}?", say: ["{s} is open to people {v}", "{s} is for customers {v}"], values: ["aged #16-30 or over|who are at least #16-30", "under #16-30|younger than #16-30"]}
  rules:
    - {field: foreign fee, ask: "Does {s} charge a fee abroad?", "yes": ["{s} charges a fee abroad", "{s} has a foreign transaction fee"], "no": ["{s} is free to use abroad", "{s} has no foreign transaction fee"], if: [you withdraw cash, you exceed the monthly allowance]}
    - {field: early closure, ask: "Can I close {s} early?", "yes": ["{s} can be closed early", "{s} allows early closure"], "no": ["{s} cannot be closed early", "{s} has to run its full term"], if: [you give a month of notice, you pay the exit charge]}
- names: [the Alder Museum, Harbour Clinic, the Eastgate branch, Café Lumen, the Pinewood pool, Rowan Library]
  facts:
    - {field: opens, ask: ["When does {s} open?"], check: "Does {s} open at {v}?", say: ["{s} opens at {v}", "{s} is open from {v}", "{s} lets visitors in from {v}"], values: ["#6-11 am|#6-11:00|#6-11 a.m.", "#6-11:30 am|#6-11:30", "#6-11 pm"]}
    - {field: closed on, ask: ["Which day is {s} closed?"], check: "Is {s} closed on {v}?", say: ["{s} is closed on {v}", "{s} doesn't open on {v}", "{s} stays shut on {v}"], values: [Mondays, Tuesdays, Sundays, "weekends|Saturdays and Sundays", public holidays]}
    - {field: city, ask: ["Where is {s}?"], check: "Is {s} in {v}?", say: ["{s} is in {v}", "{s} is located in {v}", "{s} can be found in {v}"], values: [Leeds, Porto, Denver, Osaka, Tartu, Adelaide]}
    - {field: founded, ask: ["When did {s} first open?"], check: "Did {s} first open on {v}?", say: ["{s} first opened on {v}", "{s} was founded on {v}"], values: ["#1-28 March 1998|March #1-28, 1998", "#1-28 May 1998|May #1-28, 1998", "#1-28 March 2011"]}
  rules:
    - {field: parking, ask: "Is there parking at {s}?", "yes": ["{s} has parking", "{s} offers on-site parking"], "no": ["{s} has no parking", "{s} does not offer parking"], if: [you book a space ahead, you hold a permit]}
    - {field: dogs allowed, ask: "Can I bring my dog to {s}?", "yes": ["{s} allows dogs", "{s} welcomes dogs"], "no": ["{s} bans dogs", "{s} doesn't allow dogs"], if: [they are on a lead, they are assistance dogs]}
- names: [Norvik Ltd, Calder Group, Ibex Foods, Tessel Inc, Aurum Mining, Bright Rail]
  facts:
    - {field: revenue, ask: ["What was the revenue of {s}?"], check: "Did {s} earn {v}?", say: ["{s} had revenue of {v}", "{s} reported sales of {v}", "{s} brought in {v}"], values: ["$#2-900 million|$#2-900M", "$#2-900 billion|$#2-900bn", "€#2-900 million"]}
    - {field: profit change, ask: ["How did profit change at {s}?"], check: "Did {s} see profit {v}?", say: ["{s} saw profit {v}", "{s} watched its profit {v} over the year"], values: ["rise by #2-40%|grow #2-40%|go up #2-40 percent", "fall by #2-40%|drop #2-40%|go down #2-40 percent", stay flat]}
    - {field: chief executive, ask: ["Who runs {s}?"], check: "Is {s} led by {v}?", say: ["{s} is led by {v}", "{s} has {v} as chief executive", "{s} is run by {v}"], values: [Maria Okafor, Daniel Okafor, Maria Lindqvist, Kenji Arai, Priya Raman]}
    - {field: staff, ask: ["How many people work at {s}?"], check: "Does {s} employ {v} people?", say: ["{s} employs {v} people", "{s} has a workforce of {v}"], values: ["more than #2-9,500|over #2-9,500", "fewer than #2-9,500|under #2-9,500", "#20-900"]}
  rules:
    - {field: dividend, ask: "Does {s} pay a dividend?", "yes": ["{s} pays a dividend", "{s} distributes a dividend to shareholders"], "no": ["{s} pays no dividend", "{s} does not pay a dividend"], if: [the year ends in profit, the board approves]}
    - {field: listed, ask: "Is {s} publicly traded?", "yes": ["{s} is publicly traded", "{s} is listed on the stock exchange"], "no": ["{s} is privately held", "{s} is not listed"]}
- names: [the Saver fare, the Flexi ticket, the night train, the Coastal pass, Economy Light, the airport shuttle]
  facts:
    - {field: baggage, ask: ["How much luggage does {s} allow?"], check: "Does {s} allow {v}?", say: ["{s} allows {v}", "{s} includes {v}", "{s} lets you bring {v}"], values: ["one bag of #7-32 kg|a single #7-32 kg bag", "two bags of #7-32 kg", "hand luggage only"]}
    - {field: change deadline, ask: ["Until when can I change {s}?"], check: "Can {s} be changed {v}?", say: ["{s} can be changed {v}", "{s} may be rebooked {v}"], values: ["up to #2-72 hours before departure|until #2-72 hours before you leave", "up to #2-72 hours after departure", "up to #2-30 days before departure"]}
    - {field: booking, ask: ["Where do I book {s}?"], check: "Is {s} booked {v}?", say: ["{s} is booked {v}", "{s} has to be reserved {v}"], values: ["in the app|through the app", "at the station desk", "by phone|over the phone", "under Trips > New", "under Account > Tickets"]}
    - {field: valid in, ask: ["Where is {s} valid?"], check: "Is {s} valid in {v}?", say: ["{s} is valid in {v} only", "{s} can only be used in {v}"], values: ["France and Spain|Spain and France", "France and Italy", "Norway", "Austria, Italy and Spain"]}
  rules:
    - {field: seat choice, ask: "Can I pick a seat with {s}?", "yes": ["{s} lets you choose a seat", "{s} includes seat selection"], "no": ["{s} does not let you choose a seat", "{s} comes without seat selection"], if: [you check in online, you are a club member]}
    - {field: transferable, ask: "Can someone else use {s}?", "yes": ["{s} is transferable", "{s} can be passed to someone else"], "no": ["{s} is not transferable", "{s} can only be used by the buyer"], if: [the name is changed a day ahead, it is still unused]}
