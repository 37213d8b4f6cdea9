import functools
import json
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import requests
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from twilio.rest import Client

from shop import Sampler, lazy, make_backend, reply_to as answer
from shop.backends import Backend
from shop.everything import *

URL = "https://example.test/v1/chat/completions"


def re_exported():
    while answer("x").more:  # is: unbounded
        pass


def star_imported():
    while starred().more:  # is: unbounded
        pass


def from_a_factory():
    backend = make_backend()
    while backend.think().more:  # is: unbounded
        pass


def through_an_override(backend: Backend):
    while backend.think().more:  # is: unbounded
        pass


def untyped(client):
    while client.messages.create(model="m", max_tokens=1, messages=[]).stop_reason == "tool_use":  # is: unbounded
        pass


def through_partial():
    again = functools.partial(answer, "x")
    while again().more:  # is: unbounded
        pass


def through_an_executor(pool: ThreadPoolExecutor):
    while pool.submit(answer, "x").result().more:  # is: unbounded
        pass


def through_a_chain():
    chain = ChatPromptTemplate.from_template("x") | ChatOpenAI()
    while chain.invoke({}).tool_calls:  # is: unbounded
        pass


def through_a_lazy_import():
    while lazy.completion(model="m").more:  # is: unbounded
        pass


def sample_once(sampler: Sampler):
    return sampler("x")


def through_a_callable_object():
    while sample_once(Sampler()).more:  # is: unbounded
        pass


class Looper:
    def __init__(self, callback):
        self.callback = callback

    def step(self):
        return self.callback("x")

    def run(self):
        while self.step().more:  # is: unbounded
            pass


Looper(answer).run()


def raw_post():
    while requests.post(URL, json={}).json()["more"]:  # is: unbounded
        pass


def raw_urllib(url):
    body = json.dumps({"model": "m", "messages": []}).encode()
    while urllib.request.urlopen(urllib.request.Request(url, body)).read():  # is: unbounded
        pass


def raw_poll(job):
    while requests.get(f"https://api.replicate.com/v1/predictions/{job}").json()["status"] != "succeeded":  # is: unbounded poll
        time.sleep(1)


def raw_poll_of_a_reseller(task):
    while requests.get(f"https://example.test/v1/video/generations/{task}").json()["status"] != "done":  # is: unbounded poll
        time.sleep(1)


def other_http():
    while requests.post("https://example.test/orders", json={"model": "sedan"}).status_code != 200:  # is: none
        pass


def text_messages():
    while Client().messages.create(to="1", body="hi").status != "sent":  # is: none
        pass


def only_a_template():
    while ChatPromptTemplate.from_template("x").invoke({}):  # is: none
        pass


def until_it_works(action):
    while True:  # is: unbounded retry
        try:
            return action()
        except Exception:
            pass


until_it_works(lambda: answer("x"))


def a_shared_helper_is_not_always_a_model():
    while until_it_works(lambda: requests.get("https://example.test")).more:  # is: none
        pass

# file: shop/__init__.py
import importlib

from .backends import Sampler, make_backend
from .backends import reply as reply_to


class Lazy:
    def __getattr__(self, name):
        return getattr(importlib.import_module("litellm"), name)


lazy = Lazy()
# file: shop/everything.py
from ollama import chat


def starred():
    return chat(model="m")
# file: shop/backends.py
import abc

import anthropic


def reply(text):
    return anthropic.Anthropic().messages.create(model="m", max_tokens=1, messages=[text])


class Backend(abc.ABC):
    @abc.abstractmethod
    def think(self): ...


class Claude(Backend):
    def think(self):
        return reply("x")


class Sampler:
    def __call__(self, text):
        return reply(text)


def make_backend():
    return Claude()
