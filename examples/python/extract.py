"""Twenty sentences become twenty Pydantic records, in one batch."""

from pydantic import BaseModel, Field

import gradus


class Person(BaseModel):
    name: str = Field(max_length=40)
    age: int = Field(ge=0, le=120)
    city: str = Field(max_length=40)


sentences = [
    "Anna Berg is 34 and lives in Oslo.",
    "Tom Hale, 58, works in Leeds.",
    "Maria Costa turned 27 in Lisbon.",
    "Ken Sato is a 45-year-old cook from Osaka.",
    "At 19, Lena Vogel moved to Berlin.",
    "Omar Aziz, aged 62, teaches in Cairo.",
    "Nina Petrova is 31 and drives a tram in Sofia.",
    "Luis Ortega, 40, is a dentist in Madrid.",
    "Grace Okafor is 53 and was born in Lagos.",
    "Paul Martin, a baker in Lyon, is 29.",
    "Sara Lind is 22 and studies in Stockholm.",
    "Raj Mehta, 37, writes software in Mumbai.",
    "Emma Clark is 71 and has retired to Sydney.",
    "Jan Novak, 48, repairs clocks in Prague.",
    "Mei Chen is a 26-year-old nurse in Shanghai.",
    "Ali Demir, 55, sells carpets in Istanbul.",
    "Clara Rossi is 43 and paints in Rome.",
    "David Cohen, 66, practises law in Boston.",
    "Ana Silva is 18 and plays football in Recife.",
    "Erik Dahl, 39, builds boats in Bergen.",
]

pipeline = gradus.Pipeline("HuggingFaceTB/SmolLM2-360M-Instruct")
task = {"role": "system", "content": "Give the person's full name, age and city as JSON."}
prompts = [[task, {"role": "user", "content": sentence}] for sentence in sentences]
for (reply,) in pipeline.generate_each(prompts, grammar=Person, max_new_tokens=100):
    person = reply.parsed
    print(person.name, person.age, person.city, sep=", ")
