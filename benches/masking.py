"""Counts the personal data that `publish` masks, among values that the library Faker makes up for several countries.

Usage: python benches/masking.py PATH_TO_STEPSIGHT, after `pip install faker`

Each value stands alone in a sentence, with no name such as `phone:` before it, which is the hardest case.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from faker import Faker

LOCALES = ["en_US", "en_GB", "de_DE", "fr_FR"]
KINDS = ["email", "credit_card_number", "iban", "ipv4_public", "phone_number", "street_address", "ssn"]
EACH = 100


def main() -> None:
    Faker.seed(2)
    fakers = {locale: Faker(locale) for locale in LOCALES}
    values = {(kind, locale): [fakers[locale].format(kind) for _ in range(EACH)] for kind in KINDS for locale in LOCALES}
    with tempfile.TemporaryDirectory() as folder:
        with (Path(folder) / "runs.jsonl").open("w") as runs:
            for key, made in values.items():
                steps = [{"role": "assistant", "content": f"I found {value} in the file."} for value in made]
                print(json.dumps({"messages": [{"role": "user", "content": " ".join(key)}, *steps]}), file=runs)
        for command in ["import", "runs.jsonl"], ["publish", "--to", "out"]:
            call = [Path(sys.argv[1]).resolve(), *command, "--workspace", "study"]
            subprocess.run(call, cwd=folder, env={"HOME": folder}, check=True, capture_output=True)
        published = [json.loads(line) for line in (Path(folder) / "out/data/runs.jsonl").read_bytes().splitlines()]
    masked = {tuple(run["task"].split()): sum("[" in step["message"] for step in run["steps"]) for run in published}
    print(f"Masked, of {EACH}".ljust(20), *(locale.rjust(6) for locale in LOCALES))
    for kind in KINDS:
        print(kind.ljust(20), *(str(masked[kind, locale]).rjust(6) for locale in LOCALES))


if __name__ == "__main__":
    main()
