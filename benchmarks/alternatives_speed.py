"""`alternatives` on credit beside the main benchmark, each from a cold start.

python benchmarks/alternatives_speed.py
"""

from measuring import fairops

if __name__ == "__main__":
    main = fairops("benchmark", "--dataset", "adult_race")
    search = fairops("alternatives", "--dataset", "credit", "--select", "0.7")
    print(f"benchmark     {main}")
    print(f"alternatives  {search}: {search.cpu / main.cpu:.2f} of the benchmark's CPU")
    print(*search.output["answer"])
