# Other tools' layouts whose names alone don't tell what is what. The first whose `when` holds of a file's first row
# is taken. All are JMESPath. `goldens` and `cases` have the fields that apply only to an import, or only to phase 2.
- name: Amazon Bedrock
  when: conversationTurns
  fields:
    user_input: conversationTurns[-1].prompt.content[0].text
    reference: conversationTurns[-1].referenceResponses[0].content[0].text
    reference_contexts: conversationTurns[-1].referenceContexts[].content[].text
    response: conversationTurns[-1].output.text
    retrieved_contexts: conversationTurns[-1].output.retrievedPassages.retrievalResults[].content.text
- name: SQuAD
  when: question && type(is_impossible) == 'boolean'
  fields:
    expect: is_impossible && 'abstain' || null
    reference_contexts: "!is_impossible && context || null"
- name: OpenAI Evals
  when: input && ideal
  fields: {reference: ideal}
- name: MLflow
  when: type(inputs) == 'object' && type(expectations) == 'object'
  fields:
    reference: expectations.expected_response || expectations.expected_answer || expectations.answer
    criteria: expectations.guidelines
    expected_facts: expectations.expected_facts
    response: type(outputs) == 'string' && outputs || outputs.response || outputs.answer
- name: LangSmith
  when: type(inputs) == 'object' && type(outputs) == 'object'
  goldens:
    reference: (reference_outputs || outputs).answer || (length(values(reference_outputs || outputs)) == `1` && values(reference_outputs || outputs)[0] || null)
  cases:
    reference: reference_outputs.answer
    response: outputs.answer || outputs.output || outputs.response
- name: Langfuse
  when: type(expectedOutput || expected_output) == 'object' && input
  fields:
    reference: (expectedOutput || expected_output).answer || values(expectedOutput || expected_output)[0]
- name: DeepEval conversation
  when: scenario && turns
  fields: {}
