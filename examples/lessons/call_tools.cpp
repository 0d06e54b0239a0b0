// A chat in which the model calls a tool, with arguments that fit its schema, and then answers from the result.

#include <iostream>

#include <gradus/replies.hpp>

using namespace gradus;

constexpr const char* tools = R"([{"type": "function", "function": {
  "name": "get_temperature",
  "description": "The temperature in a city now",
  "parameters": {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}, "required": ["city"]}
}}])";

// This model's own template has no place for tools. Those of Qwen, Llama 3 and Mistral need no such help.
constexpr const char* with_tools = R"(<|im_start|>system
{% if tools %}Tools: {{ tools | tojson }}
To call one, write <tool_call>{"name": ..., "arguments": {...}}</tool_call>{% else %}Answer briefly.{% endif %}<|im_end|>
{% for m in messages %}<|im_start|>{{ 'user' if m.role == 'tool' else m.role }}
{{ m.content }}<|im_end|>
{% endfor %}<|im_start|>assistant
{{ '' }})";

int main() {
  const pipeline<> loaded("HuggingFaceTB/SmolLM2-360M-Instruct");
  const pipeline<> model(loaded.model(), loaded.tokenizer(), [] { return chat_template(with_tools); });

  tool_conversation chat(
      model,
      {.tools = nlohmann::ordered_json::parse(tools), .tool_choice = tool_choice::required, .parallel_calls = false});
  const chat_reply asked = chat.say("How warm is it in Paris?");
  for (const tool_call& call : asked.calls) std::cout << call.name << ' ' << call.arguments << '\n';

  chat.rules.tool_choice = tool_choice::none;
  std::cout << chat.give_results({"The tool says: 21 degrees. So how warm is it?"}).content << '\n';
}
