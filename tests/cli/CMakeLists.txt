if(TARGET dynjit_cli)
  dynjit_python_test(cli)
endif()
