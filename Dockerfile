# docker build -t movdet_ros .
# docker build -t movdet_ros:cuda --build-arg TORCH=cuda .     (run it with --gpus all)
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
ARG TORCH=cpu
SHELL ["/bin/bash", "-c"]
WORKDIR /workspace

COPY package.xml src/movdet_ros/
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && rosdep install -y --from-paths src --ignore-src --dependency-types exec --skip-keys rviz2 \
    && rm -rf /var/lib/apt/lists/*

# PyPI's torch brings its own CUDA libraries. NumPy stays as the distribution built against it.
RUN python3 -m venv --system-site-packages /opt/venv \
    && python3 -c 'import numpy; print(f"numpy=={numpy.__version__}")' > /opt/numpy.txt \
    && /opt/venv/bin/pip install --no-cache-dir -c /opt/numpy.txt \
        "torch<2.15" torchvision "packaging>=24.2" "setuptools<80" \
        $([[ $TORCH == cpu ]] && echo --extra-index-url https://download.pytorch.org/whl/cpu) \
    && /opt/venv/bin/pip install --no-cache-dir -c /opt/numpy.txt \
        av huggingface_hub jinja2 lz4 mcap "numba!=0.58.0" onnx onnxruntime rosbags safetensors \
        tqdm zstandard

COPY . src/movdet_ros
# Any user can run the image: its logs go to HOME. Numba reads only a cache that it can write to.
ENV MOVDET_WEIGHTS=/opt/movdet_weights NUMBA_CACHE_DIR=/opt/movdet_compiled \
    HF_HUB_DISABLE_TELEMETRY=1 HOME=/tmp/home
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" && /opt/venv/bin/python -m colcon build \
    && source install/setup.bash && /opt/venv/bin/python src/movdet_ros/tools/compile.py \
    && chmod -R a+rX "$MOVDET_WEIGHTS" && chmod -R a+rwX "$NUMBA_CACHE_DIR" && rm -rf "$HOME"

# Fast DDS's shared memory does not cross between users, and 1000 is a host's first one.
USER 1000:1000
ENTRYPOINT ["/bin/bash", "-c", "source /workspace/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "movdet_ros", "pipeline.launch.py"]
