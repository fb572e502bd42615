{% set project = load_file_data("../pyproject.toml", from_recipe_dir=True)["project"] %}

package:
  name: polyakit-split
  version: {{ project["version"] }}

source:
  path: ..

build:
  number: 0

outputs:
  - name: libpolyakit-headers
    script: install-headers.sh
    requirements:
      build:
        - {{ compiler("cxx") }}
        - {{ stdlib("c") }}
        - cmake
        - ninja
      host:
        - eigen
        - libboost-headers
        - gmp
      run:
        - eigen >=3.4
        - libboost-headers
    test:
      source_files:
        - tests/consumer
      requires:
        - {{ compiler("cxx") }}
        - {{ stdlib("c") }}
        - cmake
        - ninja
      commands:
        - cmake -G Ninja -S tests/consumer -B consumer -DCMAKE_PREFIX_PATH=$PREFIX -DLIBRARY=compiled
        - cmake --build consumer
        - consumer/consumer

  - name: polyakit
    script: install-python.sh
    build:
      script_env:
        - POLYAKIT_LEVELS={{ environ.get("POLYAKIT_LEVELS", "") }}
    requirements:
      build:
        - {{ compiler("cxx") }}
        - {{ stdlib("c") }}
        - cmake
        - ninja
      host:
        - python
        - pip
        - scikit-build-core
        - pybind11
        - eigen
        - libboost-headers
        - gmp
      run:
        - python
        - numpy >=1.26
        - scipy
        - pandas >=2.2
        - matplotlib-base
        - tqdm
        - formulaic >=1.2
        - narwhals >=2
        - pyarrow >=16
        - charset-normalizer >=3
        - python-calamine
    test:
      imports:
        - polyakit
        - polyakit.survey
      commands:
        - echo '{"alpha":[2,3,1],"A_eq":[[1,0,0]],"b_eq":["1/3"]}' > problem.json
        - polyakit sample problem.json --out run.npz
        - python -c "import polyakit; polyakit.load('run.npz').resume()"

about:
  summary: {{ project["description"] }}
  license: {{ project["license"] }}
  license_file: LICENSE
