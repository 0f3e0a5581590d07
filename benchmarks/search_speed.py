"""ARL's whole grid on adult against Keras training the learner alone.

python benchmarks/search_speed.py
"""

from measuring import fairops, trainer

TRAININGS, STEPS = 80 * 5, 1000

if __name__ == "__main__":
    step = trainer("keras_learner")["step"]
    search = fairops("search", "--dataset", "adult")
    keras = step * TRAININGS * STEPS
    print(f"Keras   {step * 1e6:.0f} µs a step, so {keras:.0f} s CPU with compiling left out")
    print(f"search  {search}, everything included: {keras / search.cpu:.1f}× Keras")
    print(f"        {search.cpu / TRAININGS:.2f} s a training; best {search.output['best']}")
