// A chat in which the model calls a tool, with arguments that fit its schema, and then answers from the result.

#include <iostream>

#include <gradus/replies.hpp>

using namespace gradus;

constexpr const char* offered = R"([{"type": "function", "function": {
  "name": "get_temperature",
  "description": "The temperature in a city now",
  "parameters": {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}, "required": ["city"]}
}}])";

// This model's own template has no place for tools. Those of Qwen, Llama 3 and Mistral need no such help.
constexpr const char* with_tools = R"(<|im_start|>system
You can call these functions: {{ tools | tojson }}
To call one, write <tool_call>{"name": ..., "arguments": {...}}</tool_call>. Once you have its result, answer in words.
{%- for message in messages %}<|im_end|>
{% if message.role == 'tool' %}
<|im_start|>user
The result is {{ message.content }}. Now answer my question in a sentence.
{%- else %}
<|im_start|>{{ message.role }}
{{ message.content }}
{%- endif %}
{% endfor %}<|im_end|>
<|im_start|>assistant

)";

int main() {
  const pipeline<> loaded("HuggingFaceTB/SmolLM2-360M-Instruct");
  const pipeline<> model(loaded.model(), loaded.tokenizer(), [] { return chat_template(with_tools); });
  const auto tools = nlohmann::ordered_json::parse(offered);

  tool_conversation chat(model, {.tools = tools, .tool_choice = tool_choice::required, .parallel_tool_calls = false});
  const chat_reply asked = chat.say("What is the temperature in Paris now?");
  for (const tool_call& call : asked.tool_calls) std::cout << call.name << ' ' << call.arguments << '\n';

  chat.rules.tool_choice = tool_choice::automatic;
  std::cout << chat.give_results({"21 degrees Celsius"}).content << '\n';
}
