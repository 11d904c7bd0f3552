from concurrent.futures import ThreadPoolExecutor

import numpy as np

from movdet_ros.core.frame import Frame


def test_one_shared_result_in_the_making_does_not_block_another():
    frame = Frame(np.zeros((32, 32), np.uint8))
    with ThreadPoolExecutor(1) as other_node:
        made = frame.once("flow", lambda: other_node.submit(frame.once, "half", list).result(20))
    assert made is frame.once("half", dict)
