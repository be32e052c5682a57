"""The Windows half of windows.sh. Wine resets the profile's variables as it starts, so they are set from inside."""

import os
import shutil
import subprocess
import sys

profile = "C:\\users\\" + sys.argv[1]
linux_only = ("HOME", "LANG", "SHELL", "TMPDIR", "PYTHONDONTWRITEBYTECODE")
for name in list(os.environ):
    if name.startswith(("XDG_", "PIP_", "LC_")) or name in linux_only:
        del os.environ[name]
os.environ.update(
    USERPROFILE=profile,
    HOMEDRIVE=profile[:2],
    HOMEPATH=profile[2:],
    APPDATA=profile + r"\AppData\Roaming",
    LOCALAPPDATA=profile + r"\AppData\Local",
    TEMP=profile + r"\AppData\Local\Temp",
    TMP=profile + r"\AppData\Local\Temp",
    PATH=r"C:\Python;C:\Python\Scripts;C:\Python\Library\bin;C:\Git\bin;C:\windows\system32;C:\windows",
    PIP_NO_INDEX="1",  # Windows pip sees only the wheels that windows.sh fetched.
    PIP_FIND_LINKS=r"C:\wheels",
    PIP_DISABLE_PIP_VERSION_CHECK="1",
    PIP_COMPILE="0",  # Most modules are never imported, and compiling them is slow here.
    UNDER_WINE="1",
)
program = shutil.which(sys.argv[2]) or sys.exit(f"{sys.argv[2]} was not found.")
sys.exit(subprocess.call([program, *sys.argv[3:]]))
