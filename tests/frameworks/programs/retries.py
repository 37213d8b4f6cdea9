import backoff
import stamina
import tenacity
from langchain_openai import ChatOpenAI
from openai import OpenAI
from somewhere import instructed, own_rule
from tenacity import Retrying, retry, retry_if_result, stop_after_attempt, stop_after_delay, stop_never

client = OpenAI()


def ask():
    return client.responses.create(input="")


def policy(attempts=4):
    return retry(stop=stop_after_attempt(attempts))


patiently = retry(wait=tenacity.wait_fixed(1))


@retry  # is: unbounded retry
@retry(stop=stop_after_attempt(3))  # is: bounded 3
@retry(stop=stop_never)  # is: unbounded retry
@retry(stop=stop_never | stop_after_delay(9))  # is: bounded None
@retry(stop=stop_never & stop_after_delay(9))  # is: unbounded retry
@retry(stop=own_rule)  # is: unknown
@policy()  # is: bounded 4
@patiently  # is: unbounded retry
@backoff.on_exception(backoff.expo, Exception)  # is: unbounded retry
@backoff.on_exception(backoff.expo, Exception, max_tries=0)  # is: unbounded retry
@backoff.on_exception(backoff.expo, Exception, max_tries=lambda: 5)  # is: bounded 5
@backoff.on_exception(backoff.expo, Exception, max_time=60)  # is: bounded None
@stamina.retry(on=Exception)  # is: bounded 10
@stamina.retry(on=Exception, attempts=None)  # is: bounded None
@stamina.retry(on=Exception, attempts=None, timeout=None)  # is: unbounded retry
def decorated():
    return ask()


@retry  # is: none
def no_model():
    return open("file").read()


@retry  # is: bounded 1
def never_fails():
    try:
        return ask()
    except Exception:
        return None


@retry(retry=retry_if_result(lambda batch: batch.status != "completed"))  # is: unbounded poll
def waits(batch):
    return client.batches.retrieve(batch)


def other_forms():
    for attempt in Retrying():  # is: unbounded retry
        with attempt:
            ask()
    for attempt in stamina.retry_context(on=Exception, attempts=2):  # is: bounded 2
        with attempt:
            ask()
    retrier = Retrying(stop=stop_after_attempt(7))
    retrier(ask)  # is: bounded 7
    patiently(client.responses.create)(input="")  # is: unbounded retry
    instructed.chat.completions.create(max_retries=Retrying())  # is: unbounded retry
    ChatOpenAI().with_retry().invoke("")  # is: bounded 3
    ChatOpenAI().with_retry(stop_after_attempt=0).invoke("")  # is: unbounded retry


# file: older_libraries.py
import retrying
from app import ask
from retry import retry
from retry.api import retry_call


@retry()  # is: unbounded retry
@retry(Exception, 3)  # is: bounded 3
@retrying.retry(wait_fixed=100)  # is: unbounded retry
@retrying.retry(stop_max_delay=9000)  # is: bounded None
def decorated():
    return ask()


retry_call(ask, tries=-1)  # is: unbounded retry


# file: polls.py
import fal_client
import replicate


def helpers(client):
    client.beta.threads.runs.create_and_poll(thread_id="", timeout=5)  # is: unbounded poll
    client.vector_stores.files.upload_and_poll()  # is: unbounded poll
    client.vector_stores.files.upload_and_poll(max_wait_seconds=60)  # is: bounded
    client.process.poll()  # is: none
    replicate.run("model")  # is: unbounded poll
    replicate.predictions.create("model").wait()  # is: unbounded poll
    fal_client.subscribe("model", client_timeout=60)  # is: bounded
    fal_client.submit("model").get()  # is: unbounded poll
