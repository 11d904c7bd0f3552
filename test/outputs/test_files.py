from movdet_ros.outputs.files import remove_abandoned, scratch_in


def test_only_a_scratch_folder_that_no_one_uses_is_removed(tmp_path):
    for name in (".partial-killed", "results"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tracks.txt").touch()
    with scratch_in(tmp_path) as scratch:
        (scratch / "tracks.txt").touch()
        remove_abandoned(tmp_path, "tracks.txt")
        assert set(tmp_path.iterdir()) == {scratch, tmp_path / "results"}
