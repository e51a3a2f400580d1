# Other tools' layouts whose names alone don't tell what is what. The first whose `when` holds of a file's first row
# is taken. All are JMESPath. `goldens` and `cases` have the fields that apply only to an import, or only to phase 2.
# An empty path leaves a field empty.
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
- name: HotpotQA
  when: question && type(supporting_facts[0] || supporting_facts.title) == 'array'
  fields:
    reference: answer
    reference_context_ids: supporting_facts.title || supporting_facts[*][0]
    reference_contexts: ""  # `context` holds the distractors too
- name: Google ADK
  when: conversation[0].user_content || conversation[0].userContent
  fields:
    id: eval_id || evalId
    user_input: conversation[0] | (user_content || userContent).parts[0].text
    reference: "!(conversation[1]) && (conversation[0] | (final_response || finalResponse).parts[0].text) || null"
    expected_tools: >-
      !(conversation[1]) && (conversation[0] | (intermediate_data.tool_uses || intermediateData.toolUses)) || null
    turns: >-
      conversation[1] && conversation[].{user_input: (user_content || userContent).parts[0].text,
      reference: (final_response || finalResponse).parts[0].text,
      expected_tools: intermediate_data.tool_uses || intermediateData.toolUses}
- name: promptfoo
  when: type(testCase) == 'object' && type(vars) == 'object'
  fields: {response: response.output, prompt: prompt.raw, label: "", reason: ""}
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
