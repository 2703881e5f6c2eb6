#include <Python.h>
#include <ctranslate2/utils.h>

PyMODINIT_FUNC PyInit__ext() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext"};
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "cublas_major", cublas_major());
  return module;
}
