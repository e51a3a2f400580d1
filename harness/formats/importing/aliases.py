"""Each of our fields, and what other tools and people call it, in order of preference."""

ALIASES = {
    "id": ("golden_id", "case_id", "test_id", "name"),
    "user_input": ("question", "input", "query", "message", "questions"),
    "reference": ("expected_output", "ground_truth", "expected_answer", "reference_answer", "expected_response",
                  "correct_answer", "expected_label", "ideal_answer", "golden_answer", "gold_answer", "right_answer"),
    "response": ("actual_output", "answer", "output"),
    "retrieved_contexts": ("retrieval_context", "contexts"),
    "reference_contexts": ("context", "evidence"),
    "expected_facts": ("facts",),
    "must_include": ("must",),
    "must_not_include": ("must_not",),
    "tags": ("tag",),
    "tool_calls": ("tools_called",),
    "expected_tools": ("reference_tool_calls", "expected_tool_calls"),
}  # fmt: skip
