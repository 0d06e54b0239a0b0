// Text in and text out; then a chat whose answer is held to a JSON Schema, and read into a struct.

#include <iostream>

#include <gradus/pipeline.hpp>

using namespace gradus;

struct person {
  std::string name;
  int age = 0;
  std::string city;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(person, name, age, city)

constexpr const char* schema = R"({
  "type": "object",
  "properties": {
    "name": {"type": "string", "maxLength": 40},
    "age": {"type": "integer", "minimum": 0, "maximum": 130},
    "city": {"type": "string", "maxLength": 40}
  },
  "required": ["name", "age", "city"],
  "additionalProperties": false
})";

int main() {
  const pipeline<llama<cpu>> model("HuggingFaceTB/SmolLM2-135M-Instruct");
  std::cout << model("The capital of France is", {.max_new_tokens = 2}) << '\n';

  conversation chat(model, {.system = "Answer with JSON that has the keys name, age and city."});
  const text_hooks<> held{.grammar = model.matcher(grammar::json_schema(schema, {.strict_schema = true}))};
  const completion answer = chat.say("Marie Curie was 36 years old and lived in Paris.", {}, held).first();
  if (!answer.complete) return 1;

  const auto found = nlohmann::json::parse(answer.text).get<person>();
  std::cout << found.name << ", " << found.age << ", " << found.city << '\n';
}
