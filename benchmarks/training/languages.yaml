# Model-written: the same few scenes in several languages, so that a script can mix them.
# `scenes` has a question, a full and a bare answer, and then a full and a bare answer that say otherwise.
de:
  yes_no: [Ja, Nein]
  scenes:
    - ["Sind Hunde im Hotel erlaubt?", "Hunde sind im Hotel erlaubt.", "Sie sind erlaubt.", "Hunde sind im Hotel nicht erlaubt.", "Nicht erlaubt."]
    - ["Braucht man einen Termin?", "Man braucht einen Termin.", "Braucht man.", "Man braucht keinen Termin.", "Braucht man nicht."]
    - ["Wo fährt der Bus ab?", "Der Bus fährt am Hafen ab.", "am Hafen", "Der Bus fährt am Flughafen ab.", "am Flughafen"]
  decline: [Das weiß ich leider nicht., Dazu enthalten die Unterlagen keine Angaben., "Es tut mir leid, diese Frage kann ich nicht beantworten.", Darüber liegen mir keine Informationen vor.]
  courtesy: [Gerne helfe ich Ihnen weiter!, "Melden Sie sich, wenn Sie weitere Fragen haben.", Vielen Dank für Ihre Nachricht.]
es:
  yes_no: [Sí, "No"]
  scenes:
    - ["¿Se admiten perros en el hotel?", "En el hotel se admiten perros.", "Se admiten.", "En el hotel no se admiten perros.", "No se admiten."]
    - ["¿Hace falta cita?", "Hace falta pedir cita.", "Hace falta.", "No hace falta pedir cita.", "No hace falta."]
    - ["¿De dónde sale el autobús?", "El autobús sale del puerto.", "del puerto", "El autobús sale del aeropuerto.", "del aeropuerto"]
  decline: [No lo sé., El contexto no menciona ese dato., "Lo siento, no puedo responder a esa pregunta.", No dispongo de información al respecto.]
  courtesy: [¡Con mucho gusto!, Avísame si necesitas algo más., Gracias por tu pregunta.]
fr:
  yes_no: [Oui, Non]
  scenes:
    - ["Les chiens sont-ils admis à l'hôtel ?", "Les chiens sont admis à l'hôtel.", "Ils sont admis.", "Les chiens ne sont pas admis à l'hôtel.", "Ils sont interdits."]
    - ["Faut-il un rendez-vous ?", "Il faut prendre rendez-vous.", "Il en faut un.", "Aucun rendez-vous n'est nécessaire.", "Pas besoin."]
    - ["D'où part le bus ?", "Le bus part du port.", "du port", "Le bus part de l'aéroport.", "de l'aéroport"]
  decline: [Je ne sais pas., Les documents ne le précisent pas., "Désolé, je ne peux pas répondre à cette question.", Je n'ai trouvé aucune information à ce sujet.]
  courtesy: [Bien sûr !, N'hésitez pas si vous avez d'autres questions., J'espère que cela vous aide.]
ru:
  yes_no: [Да, Нет]
  scenes:
    - ["Можно ли в отель с собакой?", "В отель можно с собакой.", "Можно.", "В отель нельзя с собакой.", "Нельзя."]
    - ["Нужна ли запись?", "Нужна предварительная запись.", "Нужна.", "Предварительная запись не нужна.", "Не нужна."]
    - ["Откуда отправляется автобус?", "Автобус отправляется из порта.", "из порта", "Автобус отправляется из аэропорта.", "из аэропорта"]
  decline: [Я не знаю., В документах об этом ничего не сказано., "Извините, я не могу ответить на этот вопрос.", У меня нет такой информации.]
  courtesy: [Рад помочь!, "Пишите, если появятся вопросы.", Спасибо за обращение.]
zh:
  yes_no: [是的, 不是]
  scenes:
    - ["酒店允许带狗吗？", "酒店允许带狗。", "允许", "酒店不允许带狗。", "不允许"]
    - ["需要预约吗？", "需要提前预约。", "需要", "不需要提前预约。", "不用"]
    - ["巴士从哪里出发？", "巴士从港口出发。", "港口", "巴士从机场出发。", "机场"]
  decline: [我不知道。, 提供的资料中没有提到这一点。, 抱歉，我无法回答这个问题。, 没有找到相关信息。]
  courtesy: [很高兴为您服务！, 如有其他问题，请随时告诉我。, 感谢您的咨询。]
ja:
  yes_no: [はい, いいえ]
  scenes:
    - ["ホテルに犬を連れて行けますか？", "ホテルに犬を連れて行けます。", "行けます。", "ホテルに犬は連れて行けません。", "行けません。"]
    - ["予約は必要ですか？", "事前の予約が必要です。", "必要です。", "事前の予約は必要ありません。", "不要です。"]
    - ["バスはどこから出発しますか？", "バスは港から出発します。", "港", "バスは空港から出発します。", "空港"]
  decline: [わかりません。, 資料にはその記載がありません。, 申し訳ありませんが、その質問にはお答えできません。, 該当する情報は見つかりませんでした。]
  courtesy: [かしこまりました。, ほかにご不明な点があればお知らせください。, お問い合わせありがとうございます。]
hi:
  yes_no: [हाँ, नहीं]
  scenes:
    - ["क्या होटल में कुत्तों की अनुमति है?", "होटल में कुत्तों की अनुमति है।", "अनुमति है।", "होटल में कुत्तों की अनुमति नहीं है।", "अनुमति नहीं है।"]
    - ["क्या पहले से समय लेना ज़रूरी है?", "पहले से समय लेना ज़रूरी है।", "ज़रूरी है।", "पहले से समय लेना ज़रूरी नहीं है।", "ज़रूरी नहीं।"]
    - ["बस कहाँ से चलती है?", "बस बंदरगाह से चलती है।", "बंदरगाह से", "बस हवाई अड्डे से चलती है।", "हवाई अड्डे से"]
  decline: [मुझे नहीं पता।, दिए गए दस्तावेज़ों में इसका उल्लेख नहीं है।, "क्षमा करें, मैं इस प्रश्न का उत्तर नहीं दे सकता।", मेरे पास इसकी जानकारी नहीं है।]
  courtesy: [आपकी मदद करके खुशी हुई!, कोई और सवाल हो तो बताइए।, आपके प्रश्न के लिए धन्यवाद।]
ar:
  yes_no: [نعم, لا]
  scenes:
    - ["هل يُسمح بالكلاب في الفندق؟", "يُسمح بالكلاب في الفندق.", "مسموح.", "لا يُسمح بالكلاب في الفندق.", "غير مسموح."]
    - ["هل يلزم حجز موعد؟", "يلزم حجز موعد مسبق.", "يلزم.", "لا يلزم حجز موعد مسبق.", "لا يلزم."]
    - ["من أين تنطلق الحافلة؟", "تنطلق الحافلة من الميناء.", "من الميناء", "تنطلق الحافلة من المطار.", "من المطار"]
  decline: [لا أعرف., لا تذكر المستندات هذه المعلومة., عذرًا، لا أستطيع الإجابة عن هذا السؤال., ليست لدي معلومات عن ذلك.]
  courtesy: [يسعدني مساعدتك!, أخبرني إن كانت لديك أسئلة أخرى., شكرًا على سؤالك.]
tr:
  yes_no: [Evet, Hayır]
  scenes:
    - ["Otele köpek kabul ediliyor mu?", "Otele köpek kabul ediliyor.", "Ediliyor.", "Otele köpek kabul edilmiyor.", "Edilmiyor."]
    - ["Randevu gerekli mi?", "Randevu almak gerekli.", "Gerekli.", "Randevu almak gerekli değil.", "Gerek yok."]
    - ["Otobüs nereden kalkıyor?", "Otobüs limandan kalkıyor.", "limandan", "Otobüs havalimanından kalkıyor.", "havalimanından"]
  decline: [Bilmiyorum., Belgelerde bu konudan söz edilmiyor., "Üzgünüm, bu soruyu yanıtlayamıyorum.", Bu konuda bilgim yok.]
  courtesy: [Memnuniyetle!, Başka sorunuz olursa yazabilirsiniz., Sorunuz için teşekkürler.]
en:
  yes_no: ["Yes", "No"]
  scenes:
    - ["Are dogs allowed in the hotel?", "Dogs are allowed in the hotel.", "They are.", "Dogs are not allowed in the hotel.", "They are not."]
    - ["Do I need an appointment?", "You need an appointment.", "You do.", "You need no appointment.", "You don't."]
    - ["Where does the bus leave from?", "The bus leaves from the harbour.", "the harbour", "The bus leaves from the airport.", "the airport"]
  decline: [I don't know.]
  courtesy: [Glad to help!]
