"""The installed tree and the packages, used from outside the checkout."""

import json
import os
import re
import shlex
import shutil
import sys
import tarfile
import unittest
from pathlib import Path

from example_checks import ExampleTest
from harness import ARM, BUILD, ROOT

CMAKE = Path(os.environ.get("CMAKE") or shutil.which("cmake"))
CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")


class Installed(ExampleTest):
    @classmethod
    def setUpClass(cls):
        """Installs, then moves the tree, so that every test also shows that it is relocatable."""
        super().setUpClass()
        cls.execute(CMAKE, "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        [cls.library] = cls.prefix.rglob("libdynjit.so")
        shutil.copytree(ROOT / "examples", cls.folder / "examples")
        cls.env["PKG_CONFIG_PATH"] = str(cls.library.parent / "pkgconfig")

    def build_project(self, source):
        self.execute(CMAKE, "-S", source, "-B", source / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.execute(CMAKE, "--build", source / "build")
        return source / "build"

    def test_the_simulator_builds_with_find_package(self):
        self.check_simulator(self.build_project(self.folder / "examples/simulator") / "simulator")

    def test_the_control_loop_runs_saved_functions(self):
        self.save_sample_functions()
        program = self.build_project(self.folder / "examples/saved_function") / "control_loop"
        self.check_simulator(program, ("controller.dynjit", "plant.dynjit"))

    def test_c_builds_with_pkg_config(self):
        flags = shlex.split(self.execute("pkg-config", "--cflags", "--libs", "dynjit").stdout)
        strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
        self.execute(
            CC, *strict, "examples/c/evaluate.c", *flags, f"-Wl,-rpath,{self.library.parent}", "-o", "evaluate"
        )
        self.check_evaluate(self.folder / "evaluate")

    def test_a_project_with_no_cpp_builds_with_find_package(self):
        source = self.folder / "examples/c"
        (source / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.22)
            project(evaluate LANGUAGES C)
            find_package(dynjit REQUIRED)
            add_executable(evaluate evaluate.c)
            target_link_libraries(evaluate dynjit::dynjit)""")
        self.check_evaluate(self.build_project(source) / "evaluate")

    def test_the_command_runs_on_the_installed_library(self):
        command = self.prefix / "bin/dynjit"
        self.assertRegex(self.execute("ldd", command).stdout, rf"libdynjit\.so\.1 => {re.escape(str(self.prefix))}/")
        [report] = json.loads(self.execute(command, "compile", ARM, "integrate", "--json").stdout)
        self.assertGreater(report["registers"], 0)

    def test_headers_need_only_the_standard_library_except_those_for_eigen_and_mujoco(self):
        self.assertTrue((self.prefix / "include/dynjit/eigen.hpp").is_file())
        for header in (self.prefix / "include/dynjit").rglob("*.h*"):
            for name in re.findall(r'#include [<"](.+)[>"]', header.read_text()):
                self.assertNotIn(name, ("dynjit/eigen.hpp", "dynjit/mujoco.hpp"), header.name)
                if (header.name, name.partition("/")[0]) in (("eigen.hpp", "Eigen"), ("mujoco.hpp", "mujoco")):
                    continue
                self.assertRegex(name, r"^(dynjit/[\w/]+\.h(pp)?|[a-z_]+|std(def|int)\.h)$", header.name)

    def test_the_library_exports_its_api_and_nothing_else(self):
        names = self.execute("nm", "--dynamic", "--defined-only", "--just-symbols", self.library).stdout.split()
        declared = re.findall(r"\b(dynjit_\w+)\(", (self.prefix / "include/dynjit/dynjit.h").read_text())
        self.assertEqual({name for name in names if not name.startswith("_Z")}, set(declared))
        self.assertEqual([name for name in names if not re.match(r"dynjit_|_Z(NK?|T[ISV]N)6dynjit", name)], [])

    def test_the_library_links_nothing_of_cuda_or_mujoco(self):
        needed = re.findall(r"NEEDED.*\[(.+)\]", self.execute("readelf", "--dynamic", self.library).stdout)
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if re.search("cuda|nvrtc|mujoco", name)], [])

    def test_nothing_of_the_tests_or_of_the_checkout_is_installed(self):
        self.assertEqual([*self.prefix.rglob("libcuda*"), *self.prefix.rglob("*.a"), *self.prefix.rglob("test_*")], [])
        texts = [file.read_text() for pattern in ("*.cmake", "*.pc") for file in self.prefix.rglob(pattern)]
        for binary in (self.library, self.prefix / "bin/dynjit", *self.prefix.rglob("libdynjit_mujoco.so")):
            texts.append(self.execute("readelf", "--dynamic", binary).stdout)
        for text in texts:  # Conda's compiler adds its environment, which may lie in the checkout, to the run path.
            self.assertNotIn(f"{ROOT}/", text.replace(os.environ.get("CONDA_PREFIX") or "\0", ""))

    def test_the_gpu_bundle_runs_where_it_is_moved_and_says_what_it_lacks(self):
        self.execute(ROOT / "tools/gpu_bundle/pack.sh", BUILD, "packed")
        bundle = (self.folder / "packed").rename(self.folder / "bundle")
        self.assertTrue(any(bundle.rglob("liburdfdom_model.so*")))
        self.assertIn("cannot use GPU 0", self.execute(sys.executable, bundle / "run.py", code=1).stderr)
        self.assertEqual(json.loads((self.folder / "dynjit-gpu.json").read_text())["machine"]["devices"], [])

    def pack(self, generator, pattern):
        self.execute(
            CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder
        )
        [package] = self.folder.glob(pattern)
        return package

    def check_unpacked(self, prefix):
        self.assertTrue((prefix / "include/dynjit/dynjit.h").is_file())
        self.assertEqual(list(prefix.rglob("libnvrtc*")), [])
        info = self.execute(prefix / "bin/dynjit", "info", prefix / "share/dynjit/robots/arm.urdf", "--json")
        self.assertEqual(json.loads(info.stdout)["nv"], 7)
        if (BUILD / "lib/libdynjit_mujoco.so").exists():
            info = self.execute(prefix / "bin/dynjit", "info", prefix / "share/dynjit/robots/hopper.xml", "--json")
            self.assertEqual(json.loads(info.stdout)["nu"], 2)

    def test_the_archive(self):
        archive = self.pack("TGZ", "dynjit-*.tar.gz")
        self.execute("tar", "xf", archive)
        with tarfile.open(archive) as members:
            self.check_unpacked(self.folder / Path(members.getnames()[0]).parts[0])

    @unittest.skipIf(not shutil.which("dpkg-shlibdeps") or "CONDA_PREFIX" in os.environ, "needs Debian's libraries")
    def test_the_deb(self):
        package = self.pack("DEB", "dynjit_*.deb")
        self.assertIn("liburdfdom-model", self.execute("dpkg-deb", "--field", package, "Depends").stdout)
        self.execute("dpkg-deb", "--extract", package, "unpacked")
        self.check_unpacked(self.folder / "unpacked/usr")
