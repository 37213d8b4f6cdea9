"""The pieces of a small agent on the OpenAI SDK."""


def ask(client, text="Hello", **options):
    """One request; await the result for an async client."""
    return client.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": text}], **options)


class Chat:
    """A conversation whose tool always gives the same result."""

    def __init__(self, client, task="Find order 7"):
        self.client, self.messages = client, [{"role": "user", "content": task}]

    def turn(self):
        """Take a turn, and return whether the model has finished."""
        return self._take(self._send())

    async def aturn(self):
        return self._take(await self._send())

    def _send(self):
        return self.client.chat.completions.create(model="gpt-4o-mini", messages=self.messages)

    def _take(self, response):
        message = response.choices[0].message
        self.messages.append(message)
        for call in message.tool_calls or []:
            self.messages.append({"role": "tool", "tool_call_id": call.id, "content": "nothing found"})
        return not message.tool_calls

    def finish(self, scope):
        with scope as fuse:
            while True:
                fuse.step()
                if self.turn():
                    return self.messages[-1].content

    async def afinish(self, scope):
        with scope as fuse:
            while True:
                fuse.step()
                if await self.aturn():
                    return self.messages[-1].content
