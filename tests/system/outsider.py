"""Commands as run by someone who has an installed nicasim, and no checkout."""

import os
import shlex
import subprocess

from support import BUILD, ROOT

BUILD_PATIENCE = 900  # seconds; some of these compile


def shell(script, folder, prefix=None, status=0, **environment):
    """Gives both streams as one. With a prefix, nicasim is there, and the checkout is empty."""
    words, path = ["bash", "-ec", script], "/usr/local/bin:/usr/bin:/bin"
    if prefix:
        hide = "".join(f"mount -t tmpfs none {shlex.quote(str(tree))} && "
                       for tree in (BUILD, ROOT))
        words = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), "--mount",
                 "sh", "-c", hide + 'exec "$@"', "sh", *words]
        path = f"{prefix}/bin:{path}"
    done = subprocess.run(words, cwd=folder, env={**os.environ, "PATH": path, **environment},
                          text=True, timeout=BUILD_PATIENCE, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == status, f"{script}\n{done.stdout}"
    return done.stdout
