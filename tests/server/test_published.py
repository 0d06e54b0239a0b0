"""Published models behind the server, and the examples."""

import json
import os
import subprocess
import sys
import unittest

import openai
import pydantic
from servers import BIN, Server, serve, tool, user, whole_and_streamed

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Address(pydantic.BaseModel):
    city: str = pydantic.Field(max_length=30)


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=30)
    age: int | None
    address: Address


class Published(unittest.TestCase):
    TOOLS = [tool("get_temperature", "The temperature in a city now", city={"type": "string", "maxLength": 20})]

    def test_parse_gives_an_object(self):
        with serve(SMALL) as server:
            messages = user("Marie Curie, aged 36, lives in Paris. Give her name, age and address as JSON.")
            reply = server.client.chat.completions.parse(
                model="model", messages=messages, response_format=Person, temperature=0
            )
            self.assertEqual(
                reply.choices[0].message.parsed, Person(name="Marie Curie", age=36, address=Address(city="Paris"))
            )
            with self.assertRaisesRegex(openai.BadRequestError, "chat template takes none"):
                server.client.chat.completions.create(model="model", messages=messages, tools=self.TOOLS)

    def test_a_tool_loop_ends_with_an_answer(self):
        with serve("ibm-granite/granite-3.1-1b-a400m-instruct") as server:
            messages, cities = user("What is the temperature in Paris now?"), []
            for choice in ["required", "auto", "auto"]:
                request = {"tools": self.TOOLS, "tool_choice": choice, "parallel_tool_calls": False, "max_tokens": 60}
                (reply,) = whole_and_streamed(server.client, messages=messages, temperature=0, **request).choices
                if reply.finish_reason != "tool_calls":
                    break
                messages.append(reply.message)
                for call in reply.message.tool_calls:
                    cities.append(json.loads(call.function.arguments)["city"])
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": "23 degrees Celsius"})
            self.assertEqual((set(cities), reply.finish_reason), ({"Paris"}, "stop"))
            self.assertIn("23", reply.message.content)

    def test_own_server(self):
        request = {"prompt": "1, 2, 3, 4, 5,", "temperature": 0}
        with Server(BIN / "own_server") as own, serve(SMALL) as usual:
            self.assertRegex(usual.client.completions.create(model="model", **request).choices[0].text, r"^ 6, 7")
            self.assertRegex(own.client.completions.create(model="no-digits", **request).choices[0].text, r"^\D+$")

    def test_call_tools(self):
        output = subprocess.run([BIN / "call_tools"], stdout=subprocess.PIPE, text=True, check=True).stdout
        self.assertRegex(output, r'\Aget_temperature \{\s*"city":\s*"Paris"\s*\}\n.*21')


if __name__ == "__main__":
    probe = [BIN / "gradus", "generate", "--model", SMALL, "--input", os.devnull]
    if not os.environ.get("CI") and subprocess.run(probe).returncode != 0:
        print("SKIPPED, for want of a download: published models behind the server")
        sys.exit(77)
    unittest.main()
