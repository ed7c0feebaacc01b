# What an earlier run left in the project is brought up to date or removed, so that no result is stale.

from osetra.stages.obsolete import remove_obsolete

if Path("results/ld/index.tsv").exists():
    TARGETS.append("results/ld/index.tsv")
if Path("results/papers/comparison.tsv").exists() and PANEL_DATASET:
    TARGETS.extend(rules.papers.input)


onstart:
    remove_obsolete({*TARGETS, *all_batches("results/ld/{dataset}/{batch}")})
