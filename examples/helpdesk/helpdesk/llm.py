from openai import OpenAI

client = OpenAI()


def ask(messages, **options):
    response = client.chat.completions.create(model="gpt-4o-mini", messages=messages, **options)
    return response.choices[0].message
