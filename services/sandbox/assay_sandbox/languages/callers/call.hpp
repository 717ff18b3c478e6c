// Included before the response, whose macros therefore cannot reach it.
namespace assay {

template <class T> void get(T &value) {
    if constexpr (std::is_same_v<T, char>) {
        std::string text;
        get(text);
        value = text[0];
    } else if constexpr (std::is_arithmetic_v<T>) {
        std::string word;
        std::cin >> word;
        value = static_cast<T>(std::stold(word));
    } else {
        size_t size;
        for (get(size); size; size--) {
            std::conditional_t<std::is_same_v<T, std::string>, int, typename T::value_type> item;
            get(item);
            value.insert(value.end(), item);
        }
    }
}

template <class T> void put(FILE *reply, const T &value) {
    if constexpr (std::is_same_v<T, bool>) {
        fputs(value ? "true" : "false", reply);
    } else if constexpr (std::is_same_v<T, char>) {
        put(reply, std::string(1, value));
    } else if constexpr (std::is_integral_v<T>) {
        fputs(std::to_string(value).c_str(), reply);
    } else if constexpr (std::is_floating_point_v<T>) {
        fprintf(reply, std::isfinite(value) ? "%.17g" : "\"%g\"", static_cast<double>(value));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
        fputc('"', reply);
        for (unsigned char each : std::string_view(value))
            fprintf(reply, each < 32 || each == '"' || each == '\\' ? "\\u%04x" : "%c", each);
        fputc('"', reply);
    } else {
        const char *comma = "";
        auto item = [&](const auto &each) { fputs(std::exchange(comma, ","), reply); put(reply, each); };
        fputc('[', reply);
        if constexpr (requires { value.begin(); }) for (const typename T::value_type &each : value) item(each);
        else std::apply([&](const auto &...each) { (item(each), ...); }, value);
        fputc(']', reply);
    }
}

template <class T> void finish(const char *kind, const T &value) {
    FILE *reply = fdopen(3, "w");
    fprintf(reply, "{\"%s\":", kind);
    put(reply, value);
    fputc('}', reply);
    fflush(reply);
    _Exit(0);
}

template <class Result, class... Parameters, class Function> void run(Function function) {
    std::tuple<std::decay_t<Parameters>...> arguments;
    size_t count;
    get(count);
    std::apply([](auto &...each) { (get(each), ...); }, arguments);
    if constexpr (std::is_void_v<Result>) {
        std::apply(function, arguments);
        finish("for_none", std::get<0>(arguments));
    } else {
        finish("value", std::apply(function, arguments));
    }
}

template <class R, class... P> void call(R (*function)(P...)) { run<R, P...>(function); }
template <class R, class C, class... P> void call(R (C::*method)(P...)) { run<R, P...>(std::bind_front(method, new C())); }
template <class R, class C, class... P> void call(R (C::*method)(P...) const) { run<R, P...>(std::bind_front(method, new C())); }

}
