name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=2g  # Room for the large-image DDS profile.
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install ROS dependencies
        run: |
          apt-get update
          apt-get install -y python3-venv
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths . --ignore-src
      - name: Test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make test
