"""Exactly 20: an async client with four retries."""

import asyncio

from anthropic import AsyncAnthropic


async def main():
    async with AsyncAnthropic(max_retries=4) as client:
        for _ in range(2, 10, 2):
            await client.messages.create(
                model="claude-haiku-4-5", max_tokens=10, messages=[{"role": "user", "content": "Hi"}]
            )


asyncio.run(main())
