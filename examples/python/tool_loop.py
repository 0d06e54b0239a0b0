"""A chat in which the model calls a Python function, and answers from its result."""

import gradus


def get_temperature(city: str) -> dict[str, int]:
    """The temperature in a city now."""
    print("get_temperature:", city)
    return {"celsius": 21}


pipeline = gradus.Pipeline("ibm-granite/granite-3.1-1b-a400m-instruct")
chat = pipeline.chat(tools=[get_temperature])
reply = chat.say("What is the temperature in Paris now?", tool_choice="required")
while reply.tool_calls:
    reply = chat.give_results([call.run() for call in reply.tool_calls])
print(reply.text)

later = pipeline.chat(messages=chat.messages)
print(later.say("Which city did I ask about?", answer_start="The city was", stop_strings=".").text)
