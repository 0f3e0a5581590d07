"""Zhang's method here, in AIF360 and in Fairlearn: a step, and one 20-epoch fit on Adult.

uv run --with aif360 python benchmarks/peer_speed.py
"""

from measuring import trainer

if __name__ == "__main__":
    ours = trainer("ours")
    step, linear = ours["step"], ours["linear_step"]
    print(
        f"fairops    {step * 1e6:.1f} µs a step ({linear * 1e6:.1f} linear), "
        f"fit {ours['fit']:.1f} s"
    )
    for name in ("aif360", "fairlearn"):
        peer = trainer(name)
        print(
            f"{name:10} {peer['step'] * 1e6:.0f} µs a step: {peer['step'] / step:.0f}× ours "
            f"({peer['step'] / linear:.0f}× linear); fit {peer['fit']:.1f} s: "
            f"{peer['fit'] / ours['fit']:.1f}× ours"
        )
