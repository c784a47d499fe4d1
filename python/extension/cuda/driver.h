/* What _frameworks/cuda.py needs of CUDA's driver. Only a CUDA build has driver.c. */
#ifndef TENSIFT_DRIVER_H
#define TENSIFT_DRIVER_H

#include <Python.h>

/* A new module of those functions. */
PyObject *driver_module(void);

#endif
