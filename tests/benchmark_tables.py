"""Tables whose scores depend on the cell alone, and that count what is paid."""

import numpy as np

QUESTIONS = [f"question {number}" for number in range(60)]
SKILLS = {"weak": 0.3, "=strong": 0.8, "middling": 0.6}


class Benchmark:
    """Each arm passes the easiest questions, as many as its skill allows."""

    def __init__(self, skills=SKILLS, questions=QUESTIONS, crash_at=None):
        self.skills, self.crash_at, self.paid = skills, crash_at, []
        self.hardness = {question: (place + 0.5) / len(questions) for place, question in enumerate(questions)}
        self.arms = {name: self.scorer(name) for name in skills}

    def scorer(self, name):
        def score(question):
            if len(self.paid) == self.crash_at:
                self.crash_at = None
                raise KeyboardInterrupt
            self.paid.append((name, question))
            return self.hardness[question] < self.skills[name]

        return score

    def finish(self, study, batch=1):
        rng = np.random.default_rng(0)
        while requests := study.ask(batch):
            for place in rng.permutation(len(requests)):
                study.tell(requests[place], self.arms[requests[place].arm](study.item(requests[place])))
        return study.result

    @property
    def paid_once(self):
        return len(set(self.paid)) == len(self.paid)


def order_of(study, n_items, arm="a"):
    return [study.item((arm, pull)) for pull in range(n_items)]
