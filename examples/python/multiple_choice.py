"""An evaluation by multiple choice: the model's answer is the one that it finds the most likely."""

import gradus

# The first answer is the right one.
questions = {
    "The largest planet of the solar system is": [" Jupiter", " Mars", " the planet Mercury"],
    "Water boils at a temperature of": [" 100 degrees Celsius", " 10 degrees Celsius", " minus forty degrees"],
    "The author of Romeo and Juliet is": [" William Shakespeare", " Charles Dickens", " Jane Austen"],
    "Question: What do bees make?\nAnswer:": [" Honey", " Milk", " Wool and leather"],
}

pipeline = gradus.Pipeline("HuggingFaceTB/SmolLM2-135M-Instruct")
right = 0
for question, answers in questions.items():
    scores = [each.score for each in pipeline.score(question, answers)]
    right += max(scores) == scores[0]
    print(*(f"{score:.5f}" for score in scores))
print(f"{right} of {len(questions)} right")
