dynjit_python_test(cli)
