import java.io.*;
import java.lang.reflect.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Its arguments are the method's name, and the classes that may hold it. */
class AssayCall {
    static StringTokenizer words;

    static Object get(Type type) {
        if (type instanceof ParameterizedType list) {
            List<Object> items = new ArrayList<>();
            for (int left = (int) get(int.class); left > 0; left--) items.add(get(list.getActualTypeArguments()[0]));
            return items;
        }
        Class<?> kind = (Class<?>) type;
        if (kind.isArray()) {
            Object items = Array.newInstance(kind.getComponentType(), (int) get(int.class));
            for (int at = 0; at < Array.getLength(items); at++) Array.set(items, at, get(kind.getComponentType()));
            return items;
        }
        return switch (kind.getSimpleName()) {
            case "String" -> new String((byte[]) get(byte[].class), StandardCharsets.UTF_8);
            case "char", "Character" -> ((String) get(String.class)).charAt(0);
            case "boolean", "Boolean" -> !words.nextToken().equals("0");
            case "byte" -> (byte) Integer.parseInt(words.nextToken());
            case "int", "Integer" -> Integer.valueOf(words.nextToken());
            case "long", "Long" -> Long.valueOf(words.nextToken());
            case "float", "Float" -> Float.valueOf(words.nextToken());
            case "BigInteger" -> new java.math.BigInteger(words.nextToken());
            default -> Double.valueOf(words.nextToken());
        };
    }

    static String put(Object value) {
        if (value == null || value instanceof Boolean || value instanceof Number n && Double.isFinite(n.doubleValue()))
            return String.valueOf(value);
        if (value instanceof Optional<?> maybe) return put(maybe.orElse(null));
        if (value instanceof Collection<?> items) return put(items.toArray());
        if (value instanceof Map<?, ?> map) {
            StringJoiner pairs = new StringJoiner(",", "{", "}");
            for (var pair : map.entrySet()) pairs.add(put(String.valueOf(pair.getKey())).concat(":").concat(put(pair.getValue())));
            return pairs.toString();
        }
        if (value.getClass().isArray()) {
            StringJoiner items = new StringJoiner(",", "[", "]");
            for (int at = 0; at < Array.getLength(value); at++) items.add(put(Array.get(value, at)));
            return items.toString();
        }
        StringBuilder text = new StringBuilder("\"");
        for (char each : value.toString().toCharArray()) {
            if (each < 32 || each == '"' || each == '\\') text.append(String.format("\\u%04x", (int) each));
            else text.append(each);
        }
        return text.append('"').toString();
    }

    static void call(Class<?> holder, Method method) throws Throwable {
        Object[] arguments = new Object[method.getParameterCount()];
        for (int at = 0; at < arguments.length; at++) arguments[at] = get(method.getGenericParameterTypes()[at]);
        Object instance = null;
        if (!Modifier.isStatic(method.getModifiers())) instance = holder.getDeclaredConstructor().newInstance();
        method.setAccessible(true);
        Object result = method.invoke(instance, arguments);
        boolean inPlace = method.getReturnType() == void.class;
        try (Writer reply = new FileWriter("/dev/fd/3", StandardCharsets.UTF_8)) {
            reply.append(inPlace ? "{\"for_none\":" : "{\"value\":").append(put(inPlace ? arguments[0] : result)).append("}");
        }
        Runtime.getRuntime().halt(0);
    }

    public static void main(String[] names) throws Throwable {
        words = new StringTokenizer(new String(System.in.readAllBytes()));
        int count = (int) get(int.class);
        try {
            for (int at = 1; at < names.length; at++) {
                Class<?> holder = Class.forName(names[at]);
                for (Method method : holder.getDeclaredMethods())
                    if (method.getName().equals(names[0]) && method.getParameterCount() == count) call(holder, method);
            }
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
        throw new NoSuchMethodException(names[0]);
    }
}
