"""Python runs this file in every process of a command that timeline.py starts.

Each time that the process turns to another activity, it logs the last one, with its start, its end and its CPU time.
The innermost activity counts, so an import or a compilation inside a trial is not part of that trial.
"""

import atexit
import functools
import importlib._bootstrap as importing
import os
import sys
import threading
import time

ACTIVITIES = {
    "numba.core.dispatcher": {"Dispatcher.compile": "compiling or loading kernels"},
    "numba.core.ccallback": {"CFunc.compile": "compiling or loading kernels"},
    "augsearch.data.load": {"load_dataset": "reading the data"},
    "augsearch.experiment.references": {"with_references": "choosing the references"},
    "augsearch.trials.calibration": {"Calibrate.run": "calibration"},
    "augsearch.experiment.budget": {"fit_budget": "planning", "rehearse": "planning"},
    "augsearch.trials.objectives": {"Objective.run": "trials"},
    "augsearch.trials.encoding_first": {"Encode.run": "encoding"},
    "augsearch.experiment.finals": dict.fromkeys(
        ("Standings.rows", "Standings.gain"), "the verdict's statistics"
    ),
    "augsearch.report.page": {"write_report": "the report"},
}
log = os.open(os.environ["TIMELINE"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
stack, since, cpu_before = ["other work"], time.time(), 0.0


def end_stretch(following=""):
    global since, cpu_before
    now, cpu = time.time(), time.process_time()
    os.write(log, f"{stack[-1]},{following},{since},{now},{cpu - cpu_before}\n".encode())
    since, cpu_before = now, cpu


def logged(function, activity):
    @functools.wraps(function)
    def call(*arguments, **options):
        if stack[-1] == activity or threading.current_thread() is not threading.main_thread():
            return function(*arguments, **options)
        end_stretch(activity)
        stack.append(activity)
        try:
            return function(*arguments, **options)
        finally:
            end_stretch()
            stack.pop()

    return call


def load_and_wrap(name, *others, load=importing._find_and_load):
    is_new, module = name not in sys.modules, load(name, *others)
    for path, activity in ACTIVITIES.get(name, {}).items() if is_new else ():
        *classes, function = path.split(".")
        owner = functools.reduce(getattr, classes, module)
        setattr(owner, function, logged(getattr(owner, function), activity))
    return module


importing._find_and_load = logged(load_and_wrap, "imports")
atexit.register(end_stretch)
