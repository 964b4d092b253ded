"""Write the JSON Schemas beside this file, from the records: python docs/schemas/write.py"""

import json
from pathlib import Path

from pydantic import TypeAdapter

from audit.portfolio.listing import Portfolio
from audit.records.monitoring import Baseline, MonitorReport
from audit.records.plan import Plan
from audit.records.report import Audit

RECORDS = {"plan": Plan, "report": Audit | MonitorReport, "baseline": Baseline, "portfolio": Portfolio}


def schema_of(name):
    schema = TypeAdapter(RECORDS[name]).json_schema()
    if name == "plan":
        schema["$defs"]["Spec"]["required"].remove("name")  # a plan's unnamed specifications are lettered
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": f"regression-audit {name}"}


if __name__ == "__main__":
    for name in RECORDS:
        Path(__file__).with_name(f"{name}.schema.json").write_text(json.dumps(schema_of(name), indent=1) + "\n")
