"""A worker for a pulled step: HOOKONCE_TOKEN=... python3 worker.py URL FLOW/STEP"""
import json, os, sys, time
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPException
from typing import Any
from urllib.request import Request, urlopen

def handle(envelope: dict[str, Any]) -> Any:  # Your work. What it returns is the step's output.
    return {"file": envelope["key"] + "-4k.mp4"}

def call(verb: str, **body: Any) -> Any:
    url = f"{sys.argv[1].rstrip('/')}/api/v1/work/{sys.argv[2]}/{verb}"
    headers = {"Authorization": "Bearer " + os.environ["HOOKONCE_TOKEN"], "Content-Type": "application/json"}
    while True:
        try:
            with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=60) as answer:
                return json.loads(answer.read() or "null")
        except (OSError, HTTPException) as error:
            if (status := getattr(error, "code", 503)) == 409:  # The lease is lost, and the task is not ours.
                return None
            if status < 500:
                raise
            print("will try again:", error, file=sys.stderr)
            time.sleep(1)

while True:
    for task in call("claim", wait="30s")["tasks"]:
        call("renew", lease=task["lease"])  # This tells the server that the task has arrived.
        job = ThreadPoolExecutor().submit(handle, task["envelope"])
        while wait([job], timeout=2).not_done:
            call("renew", lease=task["lease"])
        if job.exception():
            call("fail", lease=task["lease"], error=repr(job.exception()))
        else:
            call("done", lease=task["lease"], output=job.result())
