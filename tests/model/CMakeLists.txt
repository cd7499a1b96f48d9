dynjit_test(model dynjit_model)

# Few machines have a decimal-comma locale installed. localedef exits with 1 here, to warn of the missing categories.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
file(MAKE_DIRECTORY ${locales})
execute_process(COMMAND localedef --quiet --force -f ./charmap -i ./numeric ${locales}/comma
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/comma_locale)
target_compile_definitions(test_model PRIVATE DYNJIT_TEST_LOCALES="${locales}")
