"""Start the review, and use its page as a person does."""

import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np


@contextmanager
def reviewing(folder, *arguments):
    command = [sys.executable, "-m", "canthus", "review", *arguments, "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def centre_of(page, name):
    """Found and measured in one script, since a redraw replaces the marker."""
    script = "selector => document.querySelector(selector)?.getBoundingClientRect().toJSON()"
    box = page.wait_for_function(script, arg=f'[data-name="{name}"]').json_value()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, start, by):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*np.add(start, by), steps=4)
    page.mouse.up()
