import os
import runpy

from setuptools import Extension, setup

root = os.environ["CTRANSLATE2_ROOT"]
package_data = {}
module = Extension(
    "ctranslate2._ext",
    sources=["cpp/module.cc"],
    include_dirs=[f"{root}/include"],
    library_dirs=[f"{root}/lib"],
    libraries=["ctranslate2"],
    extra_link_args=["-Wl,-rpath,/usr/local/lib"],
)
setup(
    name="ctranslate2",
    version=runpy.run_path("ctranslate2/version.py")["__version__"],
    packages=["ctranslate2"],
    package_data=package_data,
    ext_modules=[module],
)
