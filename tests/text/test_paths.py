import pytest

from palacelog.text.paths import is_within, relative, resolved


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        (r"c:\code\app", None, "C:/code/app"),
        (r"\\?\c:\code\app", None, "C:/code/app"),
        (r"..\..\..\app", r"c:\code", "C:/app"),
        ("app", "c:\\", "C:/app"),
        ("/d/code/app", r"C:\code", "D:/code/app"),
        ("/d/code/app", "/srv", "/d/code/app"),
        ("app", "/", "/app"),
    ],
)
def test_a_path_has_one_spelling(path, folder, expected):
    assert resolved(path, folder) == expected


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        (r"C:\Code\App\Main.py", "c:/code/app/", "Main.py"),
        (r"C:\code\app\a.py", r"\\?\C:\code", "app/a.py"),
        (r"\\NAS\Team\a.py", "//nas/team", "a.py"),
        (r"C:\code", "c:\\", "code"),
        (r"C:\code", r"c:\code", ""),
        (r"C:\code\apple", r"C:\code\app", None),
        (r"D:\code\app", r"C:\code", None),
        ("/Code/app", "/code", None),
        ("/code/app", "/", "code/app"),
    ],
)
def test_letter_case_tells_folders_apart_except_on_windows(path, folder, expected):
    assert relative(path, folder) == expected
    assert is_within(path, folder) == (expected is not None)
