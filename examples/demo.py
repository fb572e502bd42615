"""Estimates a vote from a small poll, with and without two facts that are known of all the voters."""

import sys

import polyakit as pk

voters = pk.survey.example_voters()
poll = voters.sample(100, random_state=1)
facts = {
    "known_shares": {"party": voters["party"].value_counts(normalize=True)},
    "known_means": {"age": voters["age"].mean()},
}
truth = (voters["vote"] == "Dole").mean()

print(f"Dole's share of {len(voters)} voters, from a poll of {len(poll)} of them")
print("(respondents to the 1996 American National Election Study; public domain)\n")
print(f"{'':32}estimate     se   95% interval")
axes = None
for label, known in [("the poll alone", {}), ("given party shares and mean age", facts)]:
    dole = pk.survey.posterior(poll, population=len(voters), **known, rng=1).proportion("vote", "Dole")
    low, high = dole.interval()
    print(f"{label:32}{dole.value:8.3f}{dole.se:7.3f}   {low:.3f} to {high:.3f}")
    axes = dole.plot(axes=axes, label=label).axes[0]
print(f"{'the truth':32}{truth:8.3f}")

axes.axvline(truth, color="black", linestyle="--", linewidth=1, label="the truth")
axes.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize="small")
path = sys.argv[1] if len(sys.argv) > 1 else "build/demo.png"
axes.figure.savefig(path, dpi=120)
print(f"\nSaved {path}")
