from fairops.running.runner import next_task


def test_a_worker_stays_with_its_stack_then_takes_a_free_one_then_helps():
    kinds = ["long", "long", "middle", "middle", "short"]
    assert next_task([1, 3, 4], kinds, last="middle", busy={"long"}) == 3
    assert next_task([1, 4], kinds, last="middle", busy={"long"}) == 4
    assert next_task([1, 3], kinds, last="short", busy={"long", "middle"}) == 1
