"""The reader: a DeBERTa-v3 that reads a whole text beside its evidence once, and gives each piece a verdict.

`inputs` has the form of its input, `network` the model in torch, `graph` the same in 8-bit ONNX, and `running` runs it.
"""
