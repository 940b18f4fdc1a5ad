"""Makes one release's layout table: combine.py TABLE plain.o VARIANT.o..."""

import re
import sys
from pathlib import Path

from mlpeek.commands.arguments import name_filter
from mlpeek.target.tables import Table, reachable, read_table

WANTED = name_filter(
    [
        r"xgboost::(LearnerImpl|gbm::(GBTree|Dart|GBLinear)|data::\w*DMatrix(Proxy)?)$",
        r"xgboost::(HostDeviceVectorImpl<float>|Json(String|Array|Object|Number|Integer|Boolean)?)$",
    ]
)

# The machinery of caches and external memory would double each table.
UNREAD = re.compile(r"xgboost::.*(Source|Cache|CatContainer|PredictionContainer)")


def read_types(path):
    types = read_table(str(path), WANTED).types
    return reachable({name: types[name] for name in types if not UNREAD.match(name)}, WANTED)


def on_cuda(types):
    """How a CUDA build differs. Only nvcc could compile it, so that is stated here."""
    changed = {
        "xgboost::HostDeviceVectorImpl<float>": {
            "kind": "struct",
            "size": 48,
            "members": [["data_h_", "std::vector<float>", 8], ["gpu_access_", "int", 40]],
        }
    }
    # In 1.7 only such a build has GBTree::gpu_predictor_, which follows cpu_predictor_.
    offsets = {name: offset for name, _, offset in types["xgboost::gbm::GBTree"]["members"]}
    if "gpu_predictor_" not in offsets and "cpu_predictor_" in offsets:
        for name in ("xgboost::gbm::GBTree", "xgboost::gbm::Dart"):
            members = [
                [member, type_name, offset + 8 * (offset > offsets["cpu_predictor_"])]
                for member, type_name, offset in types[name]["members"]
            ]
            changed[name] = {**types[name], "size": types[name]["size"] + 8, "members": members}
    return types | changed


output, *objects = map(Path, sys.argv[1:])
builds = {path.stem: read_types(path) for path in objects}
builds |= {f"cuda {name}".removesuffix(" plain"): on_cuda(types) for name, types in builds.items()}
plain = builds.pop("plain")
variants = {
    variant: {name: record for name, record in types.items() if record != plain.get(name)}
    for variant, types in builds.items()
}
output.write_text(Table(plain, variants).text())
