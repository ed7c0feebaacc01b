# The libraries that a job needs, at the versions of uv.lock. Osetra's own code comes through workflow/bin/osetra.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - isal==1.9.1
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - liftover==1.5.0
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pgenlib==0.95.1
      - pyarrow==27.0.0
      - pysam==0.24.1
      - pyyaml==6.0.5
      - rich==15.0.0
      - scipy==1.17.1
