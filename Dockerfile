# The GitHub Action. A hosted runner builds this in every job, so it does little: pinned wheels
# in one layer, and our source as it is in the next.
FROM python:3.12-slim

COPY requirements/runtime.txt /opt/agentbench/requirements/
# The .pth file makes the source importable under `python -I`, which ignores PYTHONPATH.
RUN pip install --no-cache-dir --no-compile --no-deps --only-binary :all: \
        --disable-pip-version-check --root-user-action ignore \
        --requirement /opt/agentbench/requirements/runtime.txt \
    && echo /opt/agentbench/src \
        > "$(python -c 'import site; print(site.getsitepackages()[0])')/agentbench.pth" \
    && printf '#!/bin/sh\nexec python -I /opt/agentbench/entrypoint.py post\n' \
        > /usr/local/bin/agentbench-post \
    && ln -s /opt/agentbench/entrypoint.py /usr/local/bin/agentbench-action \
    && chmod +x /usr/local/bin/agentbench-post

# .dockerignore admits only the source, entrypoint.py, and the pins of the `semantic` extra,
# which the Action installs when a policy first needs it.
COPY . /opt/agentbench/

# No shell: dash would drop INPUT_GITHUB-TOKEN, and -I keeps the pull request's files off sys.path.
ENTRYPOINT ["python", "-I", "/opt/agentbench/entrypoint.py"]
