"""transformers' own generate, held to a JSON Schema."""

import transformers

import gradus

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
inputs = tokenizer("Three colours, as JSON: ", return_tensors="pt")

schema = {"type": "array", "items": {"type": "string", "maxLength": 20}, "minItems": 3, "maxItems": 3}
processor = gradus.LogitsProcessor(gradus.Grammar.json_schema(schema), tokenizer)
ids = model.generate(**inputs, logits_processor=[processor], max_new_tokens=100)

text = tokenizer.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
print(text)
