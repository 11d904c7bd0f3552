import pytest
from footage import walk, walk_frames, write_sequence, write_video

from movdet_ros import Box
from movdet_ros.core.errors import InputError
from movdet_ros.evaluation.sequences import find_sequences


@pytest.fixture
def truth_of(tmp_path):
    write_video(tmp_path / "video.mp4", walk_frames(2))

    def read(text, name="groundtruth_rect.txt"):
        (tmp_path / name).write_bytes(text.encode())
        (sequence,) = find_sequences(tmp_path)
        list(sequence.images())
        return sequence.truth

    return read


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30.5,40\n12,21,30,40",
        "11\t21\t30.5\t40\r\n12\t21\t30\t40\r\n",
        "  11  21 30.5 40\n\n12 21 30 40\n\n",
        "\ufeffWalk, take 2\nx, y, w, h\n11, 21, 30.5, 40\n,,,\n12, 21, 30, 40,\n",
        "Y,X,Note,W,H\n21,11,first,30.5,40\n21,12,,30,40\n",
        '"11";"21";"30,5";"40"\n12;21;30;40\n',
        "11\t21\t30,5\t40\n1.2e1\t21\t30\t40\n",
    ],
)
def test_files_as_people_save_them(truth_of, text):
    assert truth_of(text) == [Box(10, 20, 30.5, 40), Box(11, 20, 30, 40)]


@pytest.mark.parametrize("absent", ["NaN,NaN,NaN,NaN", "0,0,0,0", "-1,-1,-1,-1"])
def test_vot_polygons_count_from_zero_and_targets_may_be_absent(truth_of, absent):
    assert truth_of(f"10,20,40,25,35,60,5,55\n{absent}", "groundtruth.txt") == [
        Box(5, 20, 35, 40),
        None,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,1,5,5\n1,1,5,5\n1,1,5,5", "line 3: the file has 3 boxes, but there are 2 frames"),
        ("1,1,5,5", "line 1: the file has 1 boxes"),
        ("1,1,5,5\n\n1,1,5", "line 3: expected x, y, w, h"),
        ("1,1,5,5\n1,1,five,5", "line 2: 'five' is not a number"),
        ("1,1,5,5\n1,1,-5,5", "line 2: width and height"),
        ("1,1,5,5\n900,1,5,5", "line 2: the box is outside"),
        ("#DIV/0!,1,5,5\n1,1,5,5", "line 1: '#DIV/0!' is not a number"),
        ("nan,1,5,5\n1,1,5,5", "line 1: a coordinate is NaN"),
        ("", "line 1: the file holds no box"),
    ],
)
def test_a_file_that_does_not_fit_names_itself_and_the_line(truth_of, text, message):
    with pytest.raises(InputError, match=f"groundtruth_rect.txt, {message}"):
        truth_of(text)


def test_a_folder_with_two_targets_is_two_sequences(tmp_path):
    truth = write_sequence(tmp_path / "Jogging", 3) / "groundtruth_rect.txt"
    truth.with_name("groundtruth_rect.1.txt").write_text(truth.read_text())
    truth.rename(truth.with_name("groundtruth_rect.2.txt"))
    assert [(s.name, s.truth[2]) for s in find_sequences(tmp_path)] == [
        ("Jogging-1", walk(2)),
        ("Jogging-2", walk(2)),
    ]
