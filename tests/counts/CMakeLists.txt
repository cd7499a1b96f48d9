dynjit_python_test(counts)
